"""Recording what calls change in a workspace, and putting it back."""
