"""What pyproject.toml cannot say: files that go straight into site-packages."""

from glob import glob

from setuptools import Distribution, setup


class InstallBesidePackages(Distribution().get_command_class("install_data")):
    """Python reads .pth and .start files only from site-packages."""

    def run(self):
        self.install_dir = self.get_finalized_command("install").install_lib
        super().run()


class WithEditableData(Distribution):
    """Editable installs run the data step only if a method of this name says so."""

    has_data = Distribution.has_data_files


setup(
    distclass=WithEditableData,
    cmdclass={"install_data": InstallBesidePackages},
    data_files=[
        ("", ["qfsum_compat.pth", "qfsum_compat.start"]),
        ("qfsum_starter/training_configs", glob("training_configs/*sonnet")),
        ("qfsum_starter/training_configs/paper", glob("training_configs/paper/*.jsonnet")),
        ("qfsum_starter/fixtures", glob("fixtures/*.*")),
    ],
)
