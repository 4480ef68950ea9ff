sim = declare_dependency(
  link_with: static_library('sim', 'sim/sim.c', dependencies: libp2p),
  include_directories: 'sim',
  dependencies: libp2p,
)
executable('p2p-sim', 'sim/main.c', dependencies: sim)
