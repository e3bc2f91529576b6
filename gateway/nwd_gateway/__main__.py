from nwd_gateway.cli import main

main()
