scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

pages = {
  'p2pd-findings.7': custom_target(
    input: 'p2pd-findings.7.head',
    output: 'p2pd-findings.7.scd',
    command: [
      executable('list-findings', 'list-findings.c', dependencies: libp2p),
      meson.project_source_root() / 'conf',
    ],
    depend_files: '../conf/advisories.yaml',
    feed: true,
    capture: true,
  ),
}
foreach page : [
  'io.p2pd1.5', 'p2pctl-json.5', 'p2pctl-env.7',
  'p2pctl-test.7', 'p2pctl.1', 'p2pd-policy.5', 'p2pd.8',
  'p2pd-prepare.8', 'p2pd.conf.5',
]
  pages += {page: page + '.scd'}
endforeach

foreach page, source : pages
  custom_target(
    input: source,
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
