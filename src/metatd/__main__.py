from metatd.cli import main

main()
