"""How values travel between hosts: frames, and the sockets that carry them."""
