"""What a call does when the project does not define it, going by the rows of knowledge/."""
