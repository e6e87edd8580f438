from bayesight.cli.main import main

main()
