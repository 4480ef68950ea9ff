# scripts/release defines "prebuilt" as a folder of finished files, which are packed as they are.
%if %{defined prebuilt}
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%endif

Name:           p2pd
Version:        2.0.0
Release:        1%{?dist}
Summary:        Keep a host ready for PCIe peer-to-peer transfers between GPUs
%if %{defined prebuilt}
# With inih, json-c, libyaml and zlib.
License:        GPL-2.0-or-later AND BSD-3-Clause AND MIT AND Zlib
%else
License:        GPL-2.0-or-later
# From "meson dist".
Source0:        %{name}-%{version}.tar.xz

BuildRequires:  clang >= 14
BuildRequires:  gcc
BuildRequires:  lld
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(check)
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c) >= 0.14
BuildRequires:  pkgconfig(libpci)
BuildRequires:  pkgconfig(libsystemd) >= 248
BuildRequires:  pkgconfig(libudev)
BuildRequires:  pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  scdoc
%endif

Requires(preun): coreutils grep systemd
Requires(posttrans): systemd
Recommends:     dbus
Recommends:     hwdata

%description
Access Control Services (ACS) on a PCIe switch send traffic between GPUs up to
the CPU, and Linux turns them on at boot, on resume and after a reset. p2pd
keeps ACS as a policy wants it. It also checks BAR sizes, the IOMMU, links and
the kernel command line, and says what is in the way and what to do about it.

Clearing ACS weakens the isolation between devices, so installing this package
changes no register: the service has to be enabled.

%if %{defined prebuilt}
%install
cp -r %{prebuilt}/. %{buildroot}
%else
%prep
%autosetup

%build
# The libvirt hook is left switched off, since it has not been tried under SELinux.
%meson -Dkernels=enabled -Dlibvirt_hook=false
%meson_build

%install
%meson_install

%check
%meson_test
%endif

%pre
# Only an installation from the release archive has this program.
if [ -x /usr/libexec/p2pd/install ]; then
	/usr/libexec/p2pd/install --give-way
fi

# This applies no preset, since a system without presets enables everything.
%posttrans
%{_libexecdir}/p2pd/after-install || :

%preun
if [ "$1" = 0 ]; then
	%{_libexecdir}/p2pd/before-remove || :
	systemctl --quiet --no-reload disable p2pd.service p2pd-prepare.service || :
fi

%files
%if %{defined prebuilt}
%dir %{_docdir}/p2pd
%license %{_docdir}/p2pd/LICENSE*
%doc %{_docdir}/p2pd/*.md
%doc %{_docdir}/p2pd/docs
%else
%license LICENSE
%doc NEWS.md README.md docs
%endif
%dir %{_sysconfdir}/p2pd
%dir %{_sysconfdir}/p2pd/policy.d
%config(noreplace) %{_sysconfdir}/p2pd/p2pd.conf
%{_bindir}/p2pctl
%{_sbindir}/p2pd
%{_sbindir}/p2pd-prepare
%{_prefix}/lib/p2pd/
%{_libexecdir}/p2pd/
%{_datadir}/p2pd/
%{_datadir}/dbus-1/system.d/io.p2pd1.conf
%{_datadir}/bash-completion/completions/p2pctl
%{_datadir}/zsh/site-functions/_p2pctl
%{_prefix}/lib/systemd/catalog/p2pd.catalog
%{_mandir}/man[1578]/*
%{_prefix}/lib/udev/rules.d/90-p2pd.rules
%{_prefix}/lib/systemd/system/p2pd*

%changelog
* Wed Dec 30 2026 p2pd maintainers <maintainers@users.noreply.p2pd.example> - 2.0.0-1
- See NEWS.md for the changes and the upgrade steps.

* Fri Dec 25 2026 p2pd maintainers <maintainers@users.noreply.p2pd.example> - 1.0.0-1
- First release.
