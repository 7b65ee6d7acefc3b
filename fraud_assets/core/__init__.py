"""What every other package needs: settings, the home folder, versions, errors and processes."""
