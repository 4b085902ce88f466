from hldsearch.cli import main

main()
