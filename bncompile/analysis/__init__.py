"""What follows from a network and its posteriors: sensitivity, solving, fitting, pictures."""
