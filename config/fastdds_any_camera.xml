<?xml version="1.0" encoding="UTF-8"?>
<!-- The node's own choice, where the kernel lets a socket hold a whole frame. It is fastdds_1080p.xml,
     but asks publishers to send by UDP, so that a camera needs no profile. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>uw_enhance_shm</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
      <port_queue_capacity>1024</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_enhance" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <userTransports>
        <transport_id>uw_enhance_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
