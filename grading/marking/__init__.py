"""From a submission to its marks: call the functions, and judge what they return."""
