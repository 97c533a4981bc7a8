# Score what has arrived in a bucket since the last run. Run it from cron, or add --follow.
# Credentials, region and endpoint come from the environment, as for the AWS command line.
input:
  paths: [s3://my-bucket/predictions/]  # such as predictions/day=2025-03-01/part-0.parquet
every: 1h
windows: [all, 24h]
group_by: [model]  # a column, or the key of key=value folders
state: s3.state.json
outputs: [snapshots.jsonl]
