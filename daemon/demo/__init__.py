"""An invented social network with known answers, and the demo that runs the engine on it."""
