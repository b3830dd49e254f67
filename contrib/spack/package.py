"""Weft for Spack. It builds the source that `spack dev-build` or `spack develop` names."""

from spack.package import EnvironmentModifications, depends_on, license, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Weft(AutotoolsPackage):
    """Fabric-aware collectives and messages for Open MPI."""

    license("BSD-3-Clause")
    version("main")

    variant("ucx", default=True, description="Use every rail, and survive a dead link")

    depends_on("c", type="build")
    for tool in ("autoconf", "automake", "libtool", "m4", "pkgconfig"):
        depends_on(tool, type="build")
    # It must have its internal headers: see "Packages" in docs/install.md.
    depends_on("openmpi@4.1:5.0")
    for library in ("hwloc", "libevent", "pmix", "jansson", "libyaml"):
        depends_on(library)
    depends_on("graphviz+expat")  # the pictures have HTML-like labels
    depends_on("ucx", when="+ucx")

    def configure_args(self) -> list[str]:
        return [
            f"MPICC={self.spec['openmpi'].prefix.bin.mpicc}",
            *self.with_or_without("ucx", activation_value="prefix"),
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        components = self.prefix.lib.openmpi
        env.set("OMPI_MCA_mca_base_component_path", f"SYSTEM_DEFAULT:{components}")
        if self.spec.satisfies("^openmpi@5:"):
            env.set("PMIX_MCA_mca_base_component_path", ":")
