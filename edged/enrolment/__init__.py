"""Getting people into the gallery and out of it: photos, rosters, imports and exports."""
