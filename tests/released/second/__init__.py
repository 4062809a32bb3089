"""What the second release (commit ff7f9d4, stored format 2) added to the promises of the first."""
