# GPUs in the processor's own slots, with no switch. Traffic crosses the CPU either way, but
# some root complexes turn it round sooner when their ports do not redirect. Measure both.
# Not for NVIDIA Grace, whose root ports need redirection on.
version: 1
acs:
  - name: gpu-root-ports
    match: { port: root, leads-to: gpu }
    want: no-redirect
