import random

import pytest

from app import startup
from compiler_core.options import Options
from compiler_core.pipeline import diagnose
from compiler_core.sandbox import Engine


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of ids: archives hold the time, and every xdist worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with startup.loading():
        return (yield)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Those with real servers first: one that began last would leave the other workers idle for minutes."""
    items.sort(key=lambda item: item.path.parent.name != "end_to_end")


@pytest.fixture(autouse=True)
def same_keras_weights():
    """Keras takes its seeds from here. Its own way to set them would seed TensorFlow's ops too."""
    random.seed(0)


@pytest.fixture(scope="session")
def engine():
    with Engine() as warm:
        yield warm


@pytest.fixture
def check(engine, tmp_path):
    """Diagnose a path, a text, or the graph that a function builds. Keywords are options."""

    def run(source, *, limits=None, inputs=None, keep_snapshot=None, **options):
        if isinstance(source, str):
            (tmp_path / "pasted").write_bytes(source.encode(errors="replace"))
            source = tmp_path / "pasted"
        elif callable(source):
            from tests.support.graphs import write_graph  # noqa: PLC0415 - importing it takes seconds

            source = write_graph(source, tmp_path / "graph.pb")
        return diagnose(
            source,
            Options(**options),
            engine=engine,
            limits=limits,
            inputs=inputs,
            keep_snapshot=keep_snapshot,
        )

    return run


@pytest.fixture
def project(db, django_user_model):
    from app.accounts.models import Project  # noqa: PLC0415 - models need Django set up

    made = Project.objects.create(slug="vision", name="Vision")
    for role in ("admin", "member", "viewer"):
        made.memberships.create(user=django_user_model.objects.create_user(role), role=role)
    django_user_model.objects.create_user("outsider")
    return made


@pytest.fixture
def signed_in(client, project, django_user_model):
    def sign_in(username="member"):
        client.force_login(django_user_model.objects.get(username=username))
        return client

    return sign_in
