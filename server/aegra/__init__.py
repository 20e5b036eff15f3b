"""What an Aegra worker needs besides the graph: users, rules, and one run on a thread."""
