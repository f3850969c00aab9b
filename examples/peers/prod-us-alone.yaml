# Chart values for prod-us once prod-eu is gone for good. It takes the names that both had.

secrets: [tsig]

config:
  owner: prod-us
  zones:
    - name: cluster.local
      builtin: {}
    - name: example.com
      adopt:
        - from: "nameplate:prod-eu"
      rfc2136:
        server: ns1.example.com:53
        keyFile: /etc/nameplate/secrets/tsig/key
