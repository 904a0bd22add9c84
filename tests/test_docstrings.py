"""Every public name is documented, and its examples run."""

import doctest
import inspect
import re

import maps
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from samples import EXAMPLES

import skysched

PUBLIC = {name: getattr(skysched, name) for name in skysched.__all__}
PUBLIC |= {name: getattr(PUBLIC["families"], name) for name in ("random_night", "random_survey")}
del PUBLIC["families"]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    targets = skysched.read_targets(EXAMPLES / "messier.csv")
    fields = skysched.Footprint((-60, -20)).grid(300, exposure_s=90)
    night, survey = (
        skysched.Night(targets, "keck1", "2027-02-06"),
        skysched.Survey(fields, "blanco", "2027-03-01", 3),
    )
    plan = skysched.solve(night, iterations=2000)
    return {
        "skysched": skysched,
        "u": u,
        "SkyCoord": SkyCoord,
        "targets": targets,
        "fields": fields,
        "night": night,
        "survey": survey,
        "plan": plan,
        "alert": maps.write(
            tmp_path_factory.mktemp("maps") / "alert.fits", maps.blob(130, 30, 4.63)
        ),
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_the_parameters_and_examples_that_run(name, names, run):
    subject = PUBLIC[name]
    assert ">>>" in subject.__doc__
    if "Parameters" in subject.__doc__ or inspect.isfunction(subject):
        parameters = inspect.signature(subject).parameters
        assert [p for p in parameters if not re.search(rf"\b{p}\b", subject.__doc__)] == []
    members = [
        member
        for key, member in inspect.getmembers(subject)
        if key[0] != "_" and inspect.isclass(subject)
    ]
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for text in (part.__doc__ or "" for part in (subject, *members)):
        if re.search(r">>> .*(skysched|plan)\b", text) or text is subject.__doc__:
            runner.run(doctest.DocTestParser().get_doctest(text, dict(names), name, None, 0))
    assert runner.failures == 0
