"""From the checked arguments of a filter or a crop to the calls of a back end."""
