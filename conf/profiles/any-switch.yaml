# Stops redirection on the ports of any switch, of any make, that lead to a GPU.
# Ports that lead only to other devices keep their isolation.
version: 1
acs:
  - name: any-switch
    match: { switch: any, port: downstream, leads-to: gpu }
    want: no-redirect
