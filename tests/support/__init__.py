"""The rig that the tests run on."""
