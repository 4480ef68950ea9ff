# A host that gives GPUs to guests. No port is cleared, so isolation holds from boot on, and
# redirected routes are a warning rather than a failure.
version: 1
acs:
  - name: vm-host
    match: { port: [root, downstream] }
    want: keep
vfio: protect
iommu: any
