from ldscope.cli.main import main

main()
