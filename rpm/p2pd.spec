Name:           p2pd
Version:        2.0.0
Release:        1%{?dist}
Summary:        Keep a host ready for PCIe peer-to-peer transfers between GPUs
License:        GPL-2.0-or-later
# From "meson dist".
Source0:        %{name}-%{version}.tar.xz

BuildRequires:  clang >= 19
BuildRequires:  gcc
BuildRequires:  lld
BuildRequires:  meson >= 1.0
BuildRequires:  pkgconfig(check)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c) >= 0.15
BuildRequires:  pkgconfig(libpci)
BuildRequires:  pkgconfig(libsystemd) >= 247
BuildRequires:  pkgconfig(libudev)
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros
Requires(preun): coreutils
Recommends:     dbus
Recommends:     hwdata

%description
Access Control Services (ACS) on a PCIe switch send traffic between GPUs up to
the CPU, and Linux turns them on at boot, on resume and after a reset. p2pd
keeps ACS as a policy wants it. It also checks BAR sizes, the IOMMU, links and
the kernel command line, and says what is in the way and what to do about it.

Clearing ACS weakens the isolation between devices, so installing this package
changes no register: the service has to be enabled.

%prep
%autosetup

%build
# The libvirt hook is left switched off, since it has not been tried under SELinux.
%meson -Dkernels=enabled -Dlibvirt_hook=false -Dunitdir=%{_unitdir}
%meson_build

%install
%meson_install

%check
%meson_test

# This applies no preset, since a system without presets enables everything.
%post
systemctl daemon-reload >/dev/null 2>&1 || :
systemctl reload dbus.service >/dev/null 2>&1 || :

%preun
%systemd_preun p2pd.service
# A chroot may have the host's /run and /sys mounted, and those ports are not its to change.
if [ "$1" = 0 ] && [ "$(stat -c %%d:%%i /)" = "$(stat -Lc %%d:%%i /proc/1/root 2>/dev/null)" ]; then
	if grep -qs '"loader"' /var/lib/p2pd/fix.json; then
		echo "p2pd: the kernel command line stays as 'p2pctl fix' left it." \
			"To take that back, install p2pd again and run 'p2pctl fix --undo'." >&2
	fi
	# With neither saved originals nor a report, p2pd has changed nothing in this boot.
	if { [ ! -e /run/p2pd/state.json ] && [ ! -e /run/p2pd/status.json ]; } ||
		%{_bindir}/p2pctl restore >/dev/null; then
		rm -rf /run/p2pd
	else
		echo "p2pd: not every port has its original ACS setting back; a reboot gives it." >&2
		rm -f /run/p2pd/paused /run/p2pd/private /run/p2pd/status.json /run/p2pd/metrics.prom
	fi
fi

%postun
%systemd_postun_with_restart p2pd.service

%files
%license LICENSE
%doc NEWS.md README.md docs
%dir %{_sysconfdir}/p2pd
%dir %{_sysconfdir}/p2pd/policy.d
%config(noreplace) %{_sysconfdir}/p2pd/p2pd.conf
%{_bindir}/p2pctl
%{_sbindir}/p2pd
%{_prefix}/lib/p2pd/
%{_libexecdir}/p2pd/
%{_datadir}/p2pd/
%{_datadir}/dbus-1/system.d/io.p2pd1.conf
%{_datadir}/bash-completion/completions/p2pctl
%{_datadir}/zsh/site-functions/_p2pctl
%{_journalcatalogdir}/p2pd.catalog
%{_mandir}/man[1578]/*
%{_udevrulesdir}/90-p2pd.rules
%{_unitdir}/p2pd.service
%{_unitdir}/p2pd-keep.service
%{_unitdir}/p2pd-keep.timer
%{_unitdir}/p2pd-ready.service

%changelog
* Wed Dec 30 2026 p2pd maintainers <maintainers@users.noreply.p2pd.example> - 2.0.0-1
- See NEWS.md for the changes and the upgrade steps.

* Fri Dec 25 2026 p2pd maintainers <maintainers@users.noreply.p2pd.example> - 1.0.0-1
- First release.
