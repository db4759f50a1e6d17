# Topics of each driver as it starts by default, for `camera:=NAME`. The camera info is each
# image's sibling, and is found without being named.

realsense: # realsense2_camera, with align_depth.enable:=true
  image: /camera/camera/color/image_raw
  depth: /camera/camera/aligned_depth_to_color/image_raw

zed: # zed_wrapper 5.1 and later. Before that, add image:=/zed/zed_node/rgb/image_rect_color
  image: /zed/zed_node/rgb/color/rect/image
  depth: /zed/zed_node/depth/depth_registered

oak: # depthai_ros_driver
  image: /oak/rgb/image_raw
  depth: /oak/stereo/image_raw

usb_cam: # ros2 run usb_cam usb_cam_node_exe
  image: /image_raw
