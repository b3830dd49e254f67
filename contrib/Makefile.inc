# Lmod and Environment Modules each take their own file from this directory.
modulefiledir = $(datadir)/modulefiles/weft
nodist_modulefile_DATA = %D%/modulefiles/$(PACKAGE_VERSION) %D%/modulefiles/$(PACKAGE_VERSION).lua
nodist_pkgdata_DATA = %D%/env.sh

EXTRA_DIST += %D%/debian %D%/spack %D%/weft.def %D%/weft.spec

# Both leave their packages under ./packages.
.PHONY: deb rpm
deb: dist
	rm -rf packages/$(distdir)
	$(MKDIR_P) packages
	cp $(distdir).tar.gz packages/$(PACKAGE)_$(VERSION).orig.tar.gz
	tar -C packages -xf $(distdir).tar.gz
	cd packages/$(distdir) && cp -R %D%/debian . && env -u MAKEFLAGS dpkg-buildpackage --no-sign

rpm: dist
	env -u MAKEFLAGS rpmbuild --define '_topdir $(abs_builddir)/packages' $(RPMFLAGS) \
	    -tb $(distdir).tar.gz

examplefabricdir = $(pkgdatadir)/fabrics
dist_examplefabric_DATA = \
	%D%/fabrics/cabled-ring.fabric \
	%D%/fabrics/leaf-spine.fabric \
	%D%/fabrics/one-switch.fabric \
	%D%/fabrics/two-rails.fabric
