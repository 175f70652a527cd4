"""How values travel between hosts: frames, and the sockets and shared memory that carry them."""
