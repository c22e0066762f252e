from rulecraft.cli.app import main

main()
