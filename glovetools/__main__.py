from glovetools.cli.main import main

main()
