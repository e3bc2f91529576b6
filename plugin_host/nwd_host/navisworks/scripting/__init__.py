"""Scripts in Navisworks: their variables, the JSON conversion of .NET values, and the C# compiler."""
