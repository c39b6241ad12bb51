//! SSH and local connections, become, and starting the agent.
