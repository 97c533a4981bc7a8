"""Objects in S3, Google Cloud Storage and Azure, through PyArrow's file systems."""
