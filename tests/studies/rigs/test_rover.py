import grouser
from grouser.studies.rigs.rover import RoverRig


def test_a_rig_says_that_it_does_not_use_the_terrains_patches_of_soil():
    assert not RoverRig(grouser.load_scenario(None)).notes
    (note,) = RoverRig(grouser.load_scenario("sand-trap")).notes
    assert "--soil" in note
