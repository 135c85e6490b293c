"""Where students' code runs: a child process that cannot reach the teacher's files."""
