# GPUDirect RDMA and its like: NICs are peers too, and the switch ports that lead to either
# kind stop redirecting. To leave a management NIC out, add the fast one's `id` to its match.
version: 1
acs:
  - name: gpu-nic
    match: { switch: any, port: downstream, leads-to: [gpu, nic] }
    want: no-redirect
peers:
  - name: nics
    match: { class: nic }
