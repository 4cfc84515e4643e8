# An example for `weir serve --config deploy/weir.yaml`. Every key is optional; docs/configuration.md lists them.
# Secrets come from WEIR_OPERATOR_TOKEN and WEIR_MASTER_KEY, which all who share the control store must have alike.

data: /var/lib/weir

public: ":7480"
internal: "10.0.1.10:7481"
public-endpoint: https://eu-west.logs.example.com
internal-endpoint: http://eu-west.logs.internal:7481

# TLS on the public listener alone. A renewed pair is picked up with no restart.
public-tls-cert: /etc/weir/tls/fullchain.pem
public-tls-key: /etc/weir/tls/privkey.pem

# Only these may say, in a forwarding header, which address a call came from.
trusted-proxies: [10.0.0.0/28]

# The regions served here. The first is the default. eu-west uses the embedded NATS and Redis.
regions: [eu-west, eu-north]

# Keep segments in a bucket, under prod/REGION/. Credentials come from the AWS_* variables, files or a role.
object-store: s3://example-logs/prod?region=eu-west-1

# The memory for pages of segments, for each region.
cache-bytes: 268435456

# Where a region that is served here differs from the settings above.
region-settings:
  eu-north:
    nats: tls://nats.eu-north.internal:4222
    nats-creds: /etc/weir/eu-north.creds
    redis: redis://redis.eu-north.internal:6379
    object-store: s3://logs/prod?endpoint=https://s3.eu-north.internal
    public-endpoint: https://eu-north.logs.example.com
    internal-endpoint: http://eu-north.logs.internal:7481

# Regions of other deployments. A call for one gets 421, with its endpoint.
other-regions:
  us-east:
    public-endpoint: https://us-east.logs.example.com
    internal-endpoint: http://us-east.logs.internal:7481

# Where tenants, keys and invoices live. Without this they are in the deployment's own NATS.
control:
  nats: tls://control.internal:4222
  nats-creds: /etc/weir/control.creds

# Give every deployment the same plans. "default" always exists, with no quotas and the built-in prices.
plans:
  trial:
    quotas: # in each region; one that is left out is no limit
      write_bytes_per_second: 1048576
      read_bytes_per_second: 2097152
      requests_per_second: 100
      storage_bytes: 1073741824
      partitions: 8
      groups: 4
    prices: # a meter that is left out has its built-in price
      requests: 0
      partition_hours: 0

  business:
    currency: EUR # any but USD needs all six prices
    prices:
      write_bytes: 0.029 # a GiB
      read_bytes_internal: 0.029 # a GiB
      read_bytes_public: 0.12 # a GiB
      requests: 0.024 # a million
      storage_byte_hours: 0.0022 # a GiB-day
      partition_hours: 0.006 # a partition-day
    region-prices:
      us-east:
        read_bytes_public: 0.095
