# clang 19 is the first that knows gfx1201.
clang = find_program('clang-22', 'clang-21', 'clang-20', 'clang-19', 'clang',
  version: '>= 19', native: true, required: get_option('kernels'),
)
if clang.found()
  linker = run_command(clang, '-print-prog-name=ld.lld', check: true).stdout().strip()
  has_linker = find_program(linker, native: true, required: get_option('kernels')).found()
endif

images = custom_target('images.c',
  input: 'kernels.c',
  output: 'images.c',
  depend_files: 'kernels.h',
  capture: true,
  command: [files('embed-kernels'), '@INPUT@', meson.current_build_dir() / 'images',
    clang.found() and has_linker ? [clang] : []],
)

probe_sources = files(
  'collective.c',
  'cuda.c',
  'end.c',
  'flags.c',
  'hip.c',
  'hsa.c',
  'kernels.c',
  'library.c',
  'main.c',
  'nvml.c',
  'pattern.c',
  'reply.c',
  'runtime.c',
  'sharing.c',
  'supervisor.c',
  'transfer.c',
  'worker.c',
)
