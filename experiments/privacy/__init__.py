"""Statistical disclosure control: decide which figures can be published without revealing a small group."""
