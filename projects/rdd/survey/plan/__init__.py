"""`rdd plan`: sections with a treatment each, their quantities and costs, and what a budget buys."""
