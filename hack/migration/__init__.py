"""The steps of a move between Kueue and cohortd. They need only Python 3.9 and kubectl."""
