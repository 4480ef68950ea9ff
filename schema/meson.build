install_data('policy.schema.json', 'report.schema.json', install_dir: pkgdatadir / 'schema')
