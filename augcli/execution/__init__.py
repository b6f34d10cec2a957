"""The processes that do a job: a local pool or a cluster. They know nothing of images."""
