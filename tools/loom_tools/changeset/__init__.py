"""The released import path of the changeset."""
