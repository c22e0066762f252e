import pytest
from hypothesis import Phase, settings

from rulecraft.strategies import BrokenLaw, check_laws, laws
from tests.strategies.zoo import RIGHT, WRONG

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def without_shrinking():
    usual = settings.get_current_profile_name()
    settings.register_profile("zoo", phases=[Phase.generate])
    settings.load_profile("zoo")
    yield
    settings.load_profile(usual)


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_function_keeps_every_law(name):
    role, function, options = RIGHT[name]
    check_laws(**{role: function}, **options, examples=8)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_function_breaks_its_law(name):
    role, function, options, broken = WRONG[name]
    (law,) = (x for x in laws(**{role: function}, **options) if x.name == f"{role}: {broken}")
    with pytest.raises(BrokenLaw):
        law.check()
