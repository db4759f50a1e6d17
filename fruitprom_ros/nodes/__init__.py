"""The only room that imports rclpy: lifecycle, parameters and topics."""
