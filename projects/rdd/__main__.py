from rdd.cli import main

main()
