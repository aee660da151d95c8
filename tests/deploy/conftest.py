import pytest
from containers import Image
from deployment import Failed, give_up, need, run


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    need("nsenter")
    try:
        run("bwrap", "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "true")
    except Failed as refusal:
        give_up(f"this host allows no user namespaces ({str(refusal).strip()})")
    return Image(tmp_path_factory.mktemp("image"))
