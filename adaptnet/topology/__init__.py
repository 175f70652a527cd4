"""Who talks to whom, and with what weights. A[l, k] is the weight that receiver k gives sender l."""
